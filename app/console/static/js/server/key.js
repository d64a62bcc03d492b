// The server's key, which is kept until the tab closes.

import { input, openForm } from "../page/dialogs.js";
import { button, h } from "../page/dom.js";
import { request } from "./http.js";

const KEY = "offhours.key";
let unlocking = null;

export const currentKey = () => sessionStorage.getItem(KEY);

// Resolves once a key has been accepted. After Cancel it asks again only when told to.
export function unlock() {
  return (unlocking ??= new Promise((resolve) => {
    const shell = document.getElementById("shell");
    const locked = h(
      ".empty",
      h("h2", "This console is locked"),
      button("Enter a key", ask, ".primary"),
    );
    shell.hidden = true;
    shell.after(locked);
    ask();

    async function ask() {
      if (!(await askForKey())) return;
      locked.remove();
      [shell.hidden, unlocking] = [false, null];
      resolve();
    }
  }));
}

function askForKey() {
  return openForm({
    title: "This server needs a key",
    verb: "Unlock",
    fields: [
      input("API key", "key", { type: "password", required: true, pattern: "[ -~]+" }),
      h("p.muted", "One of the server's OFFHOURS_API_KEYS. It is kept until this tab closes."),
    ],
    async submit({ key }) {
      await request("GET", "v1/personas", { query: { limit: 1 }, key: key.trim() }).catch(
        (error) => {
          throw error.status === 401 ? new Error("The server does not accept that key.") : error;
        },
      );
      sessionStorage.setItem(KEY, key.trim());
    },
  });
}
