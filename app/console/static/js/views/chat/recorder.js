// The button that records a voice note. Browsers allow a microphone only on HTTPS or localhost.

import { fill, icon, iconButton } from "../../dom.js";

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
    recorder = new MediaRecorder(microphone);
    recorder.ondataavailable = ({ data }) => data.size && onRecorded(data);
    recorder.onstop = () => {
      microphone.getTracks().forEach((track) => track.stop());
      recorder = null;
      show("mic", "Record a voice note");
    };
    recorder.start();
    show("stop", "Stop recording");
  }

  function show(name, label) {
    fill(element, icon(name)).title = element.ariaLabel = label;
    element.classList.toggle("danger", name === "stop");
  }
  return element;
}
