// Choosing, dropping and sending files.

import { upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { button } from "./controls.js";
import { failure } from "./notices.js";

/** @typedef {{id: string, name: string, size_bytes: number}} Upload */

/**
 * @param {HTMLElement} target Files may be dropped anywhere on it.
 * @param {(file: Upload) => void} onUploaded
 */
export function uploader(target, onUploaded) {
  const progress = h("div", "stack tight");
  /** @param {File} file */
  const send = async (file) => {
    const [bar, stop] = [h("progress", { "aria-label": file.name }), new AbortController()];
    const cancel = button(t("cancel"), () => stop.abort(), { icon: "close", look: "bare" });
    const row = progress.appendChild(h("div", "upload", h("bdi", "name", file.name), bar, cancel));
    try {
      onUploaded(await upload(file, (fraction) => (bar.value = fraction), stop.signal));
      row.remove();
    } catch (error) {
      if (stop.signal.aborted) return row.remove();
      const dismiss = button(t("close"), () => row.remove(), { icon: "close", look: "bare" });
      row.className = "row unbroken";
      fill(row, h("div", "grow stack tight", h("bdi", "name", file.name), failure(error)), dismiss);
    }
  };
  const onchange = () => {
    [...(input.files ?? [])].forEach(send);
    input.value = "";
  };
  const input = h("input", { type: "file", multiple: true, hidden: true, onchange });
  target.addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    target.classList.add("dropping");
  });
  target.addEventListener("dragleave", () => target.classList.remove("dropping"));
  target.addEventListener("drop", (event) => {
    target.classList.remove("dropping");
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    [...event.dataTransfer.files].forEach(send);
  });
  return { elements: [input, progress], choose: () => input.click(), send };
}
