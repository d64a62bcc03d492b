"""Print the OpenAPI document, with no database and no model."""

import json

from app.config import Config
from app.main import create_app

# The runtime is only used once a request comes.
print(json.dumps(create_app(Config(), None, None).openapi()))
