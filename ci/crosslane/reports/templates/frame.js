"use strict";

{
  const toggle = document.getElementById("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const setDark = (isDark) => {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    toggle.setAttribute("aria-pressed", isDark);
  };
  setDark(system.matches);
  system.addEventListener("change", () => setDark(system.matches));
  toggle.addEventListener("click", () => setDark(toggle.getAttribute("aria-pressed") === "false"));
}

document.addEventListener("click", async ({ target: button }) => {
  if (!button.matches("button.copy")) return;
  const code = button.parentElement.querySelector("code");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // A page from a file may be denied the clipboard.
    getSelection().selectAllChildren(code);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  button.addEventListener("blur", () => (button.textContent = "Copy"), { once: true });
});
