export { Offhours } from "./rest/client.js";
export { ConversationClient } from "./rest/conversation.js";
export { ApiError, OffhoursError, UnreachableError } from "./rest/errors.js";
export { PersonaClient } from "./rest/persona.js";
export { WebhookClient } from "./rest/webhook.js";
export type { components, paths } from "./rest/schema.js";
export type { FollowOptions } from "./rest/stream.js";
export type { ClientOptions, Credential } from "./rest/transport.js";
export type { OffhoursEvent, Schemas } from "./rest/types.js";
