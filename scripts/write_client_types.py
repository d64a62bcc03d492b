"""Print the Python client's types.py, from the OpenAPI document on standard input."""

import json
import subprocess
import sys
from typing import Any

from datamodel_code_generator import (
    DataModelType,
    InputFileType,
    LiteralType,
    PythonVersion,
    generate,
)

Schema = dict[str, Any]

HEADER = '''"""What the REST API takes and gives. Times come back as RFC 3339 text, in UTC.

`make types` writes this file from the OpenAPI document. Do not edit it.
"""'''
FOOTER = "Json = dict[str, Any]\nWhen = datetime | str\n"
# The client's name for a schema, and the document's. What these refer to comes with them.
REQUESTS = {
    "Block": "Block",
    "ChannelChange": "ChannelChange",
    "ConversationSettings": "ConversationChange",
    "NewAttachment": "AttachmentCreate",
    "NewChannel": "ChannelCreate",
    "NewPersona": "PersonaCreate",
    "PastMessage": "PastMessage",
    "PersonChange": "PersonChange",
    "PersonaChange": "PersonaUpdate",
    "PersonaFields": "PersonaUpdate",
    "RoomChange": "RoomChange",
    "RoomSettings": "RoomSettings",
    "Settings": "SettingsChange",
    "WebhookChange": "WebhookChange",
}
RESULTS = {
    "AlbumPicture": "AlbumPicture",
    "Channel": "ChannelView",
    "Conversation": "ConversationView",
    "DayOfInsights": "DayOfInsights",
    "Delivery": "DeliveryView",
    "DiaryEntry": "DiaryEntry",
    "Event": "StreamReadyEvent",
    "Fact": "FactView",
    "Flagged": "Flagged",
    "Generation": "GenerationResult",
    "Import": "ImportView",
    "Key": "NewKey",
    "LinkCode": "LinkCode",
    "ListedTurn": "ListedTurn",
    "McpServer": "McpServerView",
    "McpTool": "McpToolView",
    "Member": "MemberView",
    "Message": "MessageView",
    "MessagePage": "MessagePage",
    "MessageResult": "MessageResult",
    "Override": "Override",
    "Person": "PersonView",
    "Persona": "ImportedPersona",
    "PersonaCard": "PersonaSummary",
    "Recalled": "RecallItem",
    "Relationship": "Relationship",
    "Room": "RoomView",
    "RoomMessagePage": "RoomMessagePage",
    "RoomMessageResult": "RoomMessageResult",
    "RoomSummary": "RoomSummary",
    "RoomTurnResult": "RoomTurnResult",
    "SettingsInForce": "Settings",
    "Thread": "ThreadView",
    "Token": "IssuedToken",
    "Topic": "TopicDetail",
    "Turn": "TurnView",
    "TurnResult": "TurnResult",
    "Usage": "TokenUse",
    "UsageRow": "UsageRow",
    "Webhook": "WebhookWithSecret",
}
# The document calls a field with a default optional, but a result has every field except these.
NOT_IN_EVERY_RESULT = {
    "Conversation": {"settings"},
    "Event": {"room_id"},
    "Key": {"key"},
    "Message": {"author"},
    "Persona": {"left_out"},
    "Reaction": {"author"},
    "Room": {"settings"},
    "Topic": {"children", "related"},
    "Webhook": {"secret"},
}
# A TypedDict cannot check these, and the generator would give each field that has one an alias.
LIMITS = {"minLength", "maxLength", "pattern", "minItems", "maxItems"}
LIMITS |= {"minimum", "exclusiveMinimum", "maximum"}


def client_schemas(served: dict[str, Schema]) -> dict[str, Schema]:
    names = REQUESTS | RESULTS
    renamed = {theirs: ours for ours, theirs in names.items()}
    found: dict[str, Schema] = {}

    def take(name: str, is_result: bool) -> None:
        def follow(part: Schema) -> Schema:
            if "$ref" in part:
                folder, _, theirs = part["$ref"].rpartition("/")
                take(ours := renamed.get(theirs, theirs), is_result)
                part["$ref"] = f"{folder}/{ours}"
            return {key: value for key, value in part.items() if key not in LIMITS}

        if name not in found:
            schema = json.loads(json.dumps(served[names.get(name, name)]), object_hook=follow)
            if is_result:
                absent = NOT_IN_EVERY_RESULT.get(name, set())
                schema["required"] = [one for one in schema["properties"] if one not in absent]
            found[name] = schema

    for name in names:
        take(name, is_result=name in RESULTS)

    for name in ("NewPersona", "PersonaFields"):  # `create_persona` takes the name by itself.
        del found[name]["properties"]["display_name"]
        found[name].pop("required", None)
    found["Event"]["properties"] |= {"type": {"type": "string"}, "data": {"type": "object"}}
    found["PastMessage"]["properties"]["sent_at"] = {"x-python-type": "datetime | str"}
    del found["Nothing"]  # It was that event's data.
    return {
        "Mode": served["Current"]["properties"]["mode"],
        "Role": served["MessageView"]["properties"]["role"],
        "DateOrder": served["ImportView"]["properties"]["date_order"]["anyOf"][0],
        "KeyScope": served["KeyCreate"]["properties"]["scopes"]["items"],
        "TokenScope": served["TokenCreate"]["properties"]["scopes"]["items"],
    } | dict(sorted(found.items()))


def ruff(source: str, *command: str) -> str:
    arguments = [sys.executable, "-m", "ruff", *command, "--quiet", "--stdin-filename=types.py"]
    return subprocess.check_output(arguments, input=source, encoding="utf-8")


if __name__ == "__main__":
    document = json.load(sys.stdin)
    schemas = client_schemas(document["components"]["schemas"])
    source = generate(
        json.dumps(document | {"paths": {}, "components": {"schemas": schemas}}),
        input_file_type=InputFileType.OpenAPI,
        output_model_type=DataModelType.TypingTypedDict,
        target_python_version=PythonVersion.PY_311,
        enum_field_as_literal=LiteralType.All,
        custom_file_header=HEADER,
        disable_future_imports=True,
        strict_nullable=True,
        use_closed_typed_dict=False,
        use_field_description=True,
        use_single_line_docstring=True,
        formatters=[],
    )
    print(ruff(ruff(f"{source}\n{FOOTER}", "check", "--select=I", "--fix"), "format"), end="")
