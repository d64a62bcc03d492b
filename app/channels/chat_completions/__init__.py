"""A persona behind OpenAI's chat API, for frontends and SDKs that know no other."""
