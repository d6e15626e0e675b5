// Tells the server what only the browser knows. It stays on every page, so a report that is
// under way when the visitor leaves a page still arrives.

export default function ({ data: { width, widths }, setStateValue }) {
  window.reportChoice = (name, value) => setStateValue("choice", { name, value, at: Date.now() });
  window.onresize = () => {
    const now = widths.findLast((least) => least <= innerWidth);
    if (now !== width) setStateValue("width", (width = now));
  };
  window.onresize();
  document.addEventListener("click", closePageMenu);
}

// On a phone the pages are listed in a sidebar, which Streamlit leaves open over the chosen one.
function closePageMenu({ target }) {
  if (!target.closest("[data-testid=stSidebarNavLink]")) return;
  document.querySelector("[data-testid=stSidebarCollapseButton] button")?.click();
}
