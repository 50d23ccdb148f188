// Move a card to another column, by dragging it or with Shift and an arrow key.
import { formData, main, on } from "./page.js";
import { send } from "./requests.js";

let dragged;

function move(card, column) {
  if (!column || column.contains(card)) return;
  // An earlier reply may have drawn the card anew, with a newer mark.
  const current = () => document.getElementById(card.id) ?? card;
  const url = `${card.querySelector("a").href}set/`;
  send({
    source: main,
    build: () => ({ url, body: formData({ status: column.dataset.status, seen_status: current().dataset.seen }) }),
    preview: () => column.querySelector("ul").prepend(Object.assign(current(), { ariaBusy: true })),
  });
  current().querySelector("a").focus();
}

function highlight(column) {
  for (const each of document.querySelectorAll(".board section")) each.classList.toggle("over", each === column);
}

on("dragstart", ".issue-card[draggable=true]", (card, event) => {
  dragged = card;
  event.dataTransfer.setDragImage(card, 20, 20);
});
on("dragend", ".board", () => {
  dragged = undefined;
  highlight();
});
on("dragover", ".board section", (column, event) => {
  if (!dragged) return;
  event.preventDefault();
  highlight(column);
});
on("drop", ".board section", (column, event) => {
  event.preventDefault();
  if (dragged) move(dragged, column);
  highlight();
});

on("keydown", ".issue-card[draggable=true]", (card, event) => {
  const side = { ArrowLeft: "previousElementSibling", ArrowRight: "nextElementSibling" }[event.key];
  if (event.shiftKey && side) move(card, card.closest("section")[side]);
});
