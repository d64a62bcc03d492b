"""Carrying a change of the persona into her other texts. `app.rewording` does the model's part."""
