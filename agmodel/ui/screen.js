// Tells the server what only the browser knows. It stays on every page, so a report that is
// under way when the visitor leaves a page still arrives.

export default function ({ data: { width, widths }, setStateValue }) {
  window.reportChoice = (name, value) => setStateValue("choice", { name, value, at: Date.now() });
  window.onresize = () => {
    const now = widths.findLast((least) => least <= innerWidth);
    if (now !== width) setStateValue("width", (width = now));
  };
  window.onresize();
}
