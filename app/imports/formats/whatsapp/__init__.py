"""WhatsApp's text file, from Android and iOS."""
