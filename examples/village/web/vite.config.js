export default {
  server: {
    host: "127.0.0.1",
    // These let the model use several threads.
    headers: {
      "Cross-Origin-Opener-Policy": "same-origin",
      "Cross-Origin-Embedder-Policy": "credentialless",
    },
    // The page then needs no CORS setting on the server.
    proxy: {
      "^/(npcs|rules|\\.well-known)": {
        target: process.env.OFFHOURS_URL ?? "http://127.0.0.1:8080",
        changeOrigin: false,
      },
    },
  },
};
