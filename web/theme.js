// Light or dark: the system's choice, until the user makes one.

const THEME_ITEM = "tgrepd.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME_ITEM) ?? (systemIsDark.matches ? "dark" : "light");
  dispatchEvent(new Event("themechange"));
}

export function startTheme() {
  applyTheme();
  systemIsDark.addEventListener("change", applyTheme);
}

export function toggleTheme() {
  localStorage.setItem(THEME_ITEM, document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  applyTheme();
}
