"""How the personas are used, day by day, in counts that outlive what they count."""
