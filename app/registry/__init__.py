"""From a persona's id to its space, and the settings types that several features share."""
