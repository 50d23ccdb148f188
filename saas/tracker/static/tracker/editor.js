// The Markdown editor: its preview, and files that are pasted, dropped or picked.
import { formData, on, root, toast } from "./page.js";

async function post(editor, path, name, value) {
  const body = formData({ [name]: value });
  const response = await fetch(`${root}projects/${editor.dataset.project}/${path}/`, { method: "POST", body });
  if (response.ok && !response.redirected) return response;
  throw new Error("Try again in a moment.");
}

on("click", "[data-mode]", async (button) => {
  const editor = button.closest(".editor");
  const [box, preview] = editor.querySelectorAll(":scope > :is(textarea, .prose)");
  const previewing = button.dataset.mode === "preview";
  try {
    // The server has sanitised this HTML.
    if (previewing) preview.innerHTML = await (await post(editor, "preview", "body", box.value)).text();
  } catch (error) {
    return toast(`There is no preview just now. ${error.message}`);
  }
  for (const each of editor.querySelectorAll("[data-mode]")) each.ariaPressed = each === button;
  [box.hidden, preview.hidden] = [previewing, !previewing];
  if (!previewing) box.focus();
});

on("reset", "form:has(textarea[hidden])", (form) => form.querySelector("[data-mode=write]").click());

function tooLarge(file, most) {
  return file.size > most ? `${file.name} is too large. A file may be up to ${most / 2 ** 20} MB.` : "";
}

function write(box, text, start, end) {
  box.setRangeText(text, start, end, box.selectionStart === start ? "end" : "preserve");
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

async function upload(editor, file) {
  const problem = tooLarge(file, editor.querySelector("[data-most]").dataset.most);
  if (problem) return toast(problem);
  const box = editor.querySelector("textarea");
  const placeholder = `[Uploading ${file.name}…]`;
  write(box, `${placeholder}\n`, box.selectionStart, box.selectionEnd);
  let markdown = "";
  try {
    ({ markdown } = await (await post(editor, "files", "file", file)).json());
  } catch (error) {
    toast(`${file.name} was not attached. ${error.message}`);
  }
  const at = box.value.indexOf(placeholder);
  if (at >= 0) write(box, markdown, at, at + placeholder.length);
}

async function uploadAll(editor, files) {
  // Saving now would store the placeholders.
  editor.dataset.uploads = Number(editor.dataset.uploads ?? 0) + 1;
  await Promise.all([...files].map((file) => upload(editor, file)));
  editor.dataset.uploads -= 1;
}

on("submit", "form:has(.editor[data-uploads]:not([data-uploads='0']))", (form, event) => {
  event.preventDefault();
  event.stopPropagation();
  toast("A file is still uploading. Save again when it is done.");
}, { capture: true });

for (const [type, source] of [["paste", "clipboardData"], ["drop", "dataTransfer"]]) {
  on(type, ".editor", (editor, event) => {
    const { files, types } = event[source];
    // Office programs copy a picture of the text along with it.
    if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    uploadAll(editor, files);
  });
}
on("dragover", ".editor", (editor, event) => event.dataTransfer.types.includes("Files") && event.preventDefault());

on("click", "[data-pick]", (button) => {
  const picker = Object.assign(document.createElement("input"), { type: "file", multiple: true });
  picker.onchange = () => uploadAll(button.closest(".editor"), picker.files);
  picker.click();
});

on("change", "[type=file][data-most]", (input) => {
  input.setCustomValidity([...input.files].map((file) => tooLarge(file, input.dataset.most)).join(""));
  input.reportValidity();
});
