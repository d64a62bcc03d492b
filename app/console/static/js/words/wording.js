// What went wrong, in a person's words and not the API's.

const BY_CODE = {
  body_too_large: "That file is too large.",
  conversation_not_found: "This chat has been erased.",
  database_unavailable: "The server is busy. Try again in a moment.",
  fact_superseded: "That fact has just been corrected. Correct the newer one instead.",
  forbidden: "This key may not do that.",
  internal_error: "Something broke on the server.",
  message_deleted: "That message has been deleted.",
  message_not_found: "That message has been deleted.",
  no_greeting: "This persona no longer has a greeting.",
  no_reply_yet: "The reply is still being written.",
  not_latest_reply: "Only the latest reply can be written again.",
  overloaded: "The server is busy. Try again in a moment.",
  person_being_erased: "This person is being erased.",
  person_not_found: "This person has been erased.",
  persona_not_failed: "This persona is already being created again.",
  persona_not_found: "This persona has been deleted.",
  persona_not_ready: "This persona is not ready yet.",
  room_not_found: "This room has been erased.",
  too_many_messages: "That is a lot at once. Wait a moment.",
  turn_ended: "It is too late: that has already happened.",
  unsupported_file: "Only photos and voice notes can be sent.",
};
// The browser's own errors, by name.
const BY_NAME = {
  NotFoundError: "That file cannot be read.",
  NotReadableError: "That file cannot be read.",
  QuotaExceededError: "This browser has no room left to keep that.",
};
const MODEL_FAULTS = [
  [/content filter/, "The model's provider refused it for its content."],
  [/key|denied/i, "The model did not accept the server's key."],
  [/rate limit|credit/i, "The model has reached its limit for now."],
  [/no such model|in JSON/i, "The model's name or address is set wrongly."],
  [/connection|did not answer|timed out|HTTP 5/i, "The model cannot be reached."],
  [/too long|out of tokens/i, "The model ran out of room."],
];

export function modelFault(reason) {
  const [, words] = MODEL_FAULTS.find(([cause]) => cause.test(reason ?? "")) ?? [];
  return words ?? "The model gave no usable answer.";
}

// With a form, a field is called what its label calls it.
export function explain(error, form) {
  if (error.name !== "Error") {
    console.error(error);
    return BY_NAME[error.name] ?? "Something went wrong in this page. Reload it and try again.";
  }
  if (Array.isArray(error.details))
    return error.details.map((problem) => aboutField(problem, form)).join(" ");
  if (error.code in BY_CODE) return BY_CODE[error.code];
  return /_not_found$/.test(error.code) ? "That is no longer there." : withoutCode(error.message);
}

// The server's words follow the field's name, as in "must have at most 50 items".
function aboutField({ field, message }, form) {
  const control = field.split(".").map((name) => form?.elements.namedItem(name));
  const label = control.findLast(Boolean)?.closest?.("label")?.firstChild.textContent;
  const subject = label ? `“${label}”` : "That";
  if (/blank/.test(message)) return `${subject} cannot be empty.`;
  const [, most] = message.match(/at most (\d+) characters/) ?? [];
  if (most)
    return `${subject} is too long: ${Number(most).toLocaleString("en")} characters at most.`;
  const link = /^(must|may|is) /.test(message) ? "" : "is not valid: ";
  return `${subject} ${link}${withoutCode(message)}.`;
}

const withoutCode = (text) => text.replace(/`(\w+)`/g, (_, name) => name.replaceAll("_", " "));
