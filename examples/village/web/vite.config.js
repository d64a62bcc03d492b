import content from "../village.json" with { type: "json" };

/**
 * A server with no key answers only to localhost and to its own pages. So the proxy asks as
 * localhost, and vouches for this page alone: another site's `Origin` is passed on, and refused.
 */
function passTo(target) {
  const vouch = (outgoing, { headers }) => {
    if (headers.origin === `http://${headers.host}`) outgoing.removeHeader("origin");
  };
  return { target, changeOrigin: true, configure: (proxy) => proxy.on("proxyReq", vouch) };
}

const { OFFHOURS_URL = "http://127.0.0.1:8080", MODEL_URL } = process.env;
const npcs = Object.keys(content.npcs).join("|");

export default {
  server: {
    host: "127.0.0.1",
    // Besides localhost and any IP address, the names that computers have on a home network.
    allowedHosts: [".local"],
    // These let the model use several threads.
    headers: {
      "Cross-Origin-Opener-Policy": "same-origin",
      "Cross-Origin-Embedder-Policy": "credentialless",
    },
    // Only what the game calls, since a phone's whole network can reach it.
    proxy: {
      [`^/(npcs/(${npcs})/process|rules|\\.well-known/jwks\\.json)$`]: passTo(OFFHOURS_URL),
      ...(MODEL_URL && {
        "^/model/chat/completions$": { ...passTo(MODEL_URL), rewrite: () => "/chat/completions" },
      }),
    },
  },
};
