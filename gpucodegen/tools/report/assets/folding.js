// Parts that show more on request. The address lists those that are open.
"use strict";

const openParts = () => address.get("open")?.split(",") ?? [];
const isOpen = (key) => openParts().includes(key);
const opened = (key, opens) => ({ open: [...openParts().filter((each) => each !== key), ...(opens ? [key] : [])].join() });

/** `make` gives the contents, when they are first needed. */
function folded(key, summary, make) {
  const details = html("details", { open: isOpen(key) && "" }, html("summary", { id: `summary ${key}` }, summary), isOpen(key) && make());
  details.addEventListener("toggle", () => {
    if (details.open && details.childElementCount === 1) filled(details, null, [make()]);
    if (details.isConnected && details.open !== isOpen(key)) address.remember(opened(key, details.open));
  });
  return details;
}

/** The first `most` rows, and a button for the others, which `rest` describes. A column with no figure is left out. */
function shortTable(key, given, rows, most, rest, isChosen) {
  const columns = given.filter((column) => column && (!column.key || rows.some((row) => row[column.key] != null)));
  const others = rows.length > most + 1 ? rows.slice(most) : [];
  const kindOf = ({ kind, number }) => kind ?? (number && "number");
  const content = ({ key: field, number, cell }, row, place) =>
    (field && row[field] == null ? null : number ? number(row[field], row) : cell ? cell(row, place) : row[field]);
  const shown = others.length && !isOpen(key) ? rows.slice(0, most) : rows;
  return [
    html("div", { class: "wide" }, html("table", { class: "short" },
      html("thead", null, html("tr", null, columns.map((column) => html("th", { class: kindOf(column), title: column.hint }, column.title)))),
      html("tbody", null, shown.map((row, place) =>
        html("tr", { class: isChosen?.(row) && "chosen" }, columns.map((column) => html("td", { class: kindOf(column) }, content(column, row, place)))))))),
    others.length > 0 && html("button", { class: "link more", id: `more ${key}`, onclick: () => address.go(opened(key, !isOpen(key)), key) },
      isOpen(key) ? "Show fewer" : `Show ${rest(others)}`),
  ];
}
