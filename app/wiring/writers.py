"""The two sets of writers, by the name that a model's profile gives."""

from app.writers import Writers

WRITERS = {
    "structured": Writers(),
    "small": Writers(),
}
