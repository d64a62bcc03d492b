// The button that records a voice note. Browsers allow a microphone only on HTTPS or localhost.

import { fill, icon, iconButton } from "../../page/dom.js";

export function recordButton(onRecorded, signal) {
  if (!navigator.mediaDevices) return null;
  const element = iconButton("mic", "Record a voice note", toggle);
  let recorder = null;
  signal.addEventListener("abort", () => recorder?.stop());

  async function toggle() {
    if (recorder) return recorder.stop();
    const microphone = await navigator.mediaDevices.getUserMedia({ audio: true }).catch(() => {
      throw new Error("The microphone cannot be used. Allow it in the browser.");
    });
    function release() {
      microphone.getTracks().forEach((track) => track.stop());
      recorder = null;
      show("mic", "Record a voice note");
    }
    // The chat may have been left while the browser was asking for permission.
    if (signal.aborted) return release();
    try {
      recorder = new MediaRecorder(microphone);
      recorder.ondataavailable = ({ data }) => data.size && onRecorded(data);
      recorder.onstop = release;
      recorder.start();
    } catch {
      release();
      throw new Error("This browser cannot record from the microphone.");
    }
    show("stop", "Stop recording");
  }

  function show(name, label) {
    fill(element, icon(name)).title = element.ariaLabel = label;
    element.classList.toggle("danger", name === "stop");
  }
  return element;
}
