"""Posting the event log to the app's own server, by the Standard Webhooks specification."""
