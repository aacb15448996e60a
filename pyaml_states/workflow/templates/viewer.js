// A card has its own address, #card-N, so that Back closes it and a link can open it.
const viewer = byId("viewer");
let openSample = null;
let cameFromTable = false;
let samplesToPrint = [];

const cardsToPrint = () => (viewer.open ? [openSample] : samplesToPrint);

// The blanks' texts were escaped when the page was written.
function cardMarkup(sample) {
  const { pieces, blanks } = data.card;
  return pieces.map((piece, index) => piece + (blanks[index] ? textOf(blanks[index], sample) : "")).join("");
}

function neighbour(step) {
  const position = view.rows.indexOf(openSample);
  return position < 0 ? undefined : view.rows[position + step];
}

function showCard(sample) {
  openSample = sample;
  byId("card").innerHTML = cardMarkup(sample);
  byId("card-previous").ariaDisabled = neighbour(-1) === undefined;
  byId("card-next").ariaDisabled = neighbour(1) === undefined;
  viewer.ariaLabel = `The card of ${textOf(columns[0], sample)}`;
  if (!viewer.open) viewer.showModal();
  viewer.scrollTop = 0; // a card starts with whose it is
}

function followAddress() {
  const sample = Number(/^#card-(\d+)$/.exec(location.hash)?.[1]) - 1;
  if (sample in everyone) return showCard(sample);
  if (openSample === null) return;
  viewer.close();
  cameFromTable = false;
  turnTo(Math.floor(view.rows.indexOf(openSample) / PAGE_ROWS)); // Next and Previous may have left the table's page
  const link = byId("sample-table").querySelector(`a[href="#card-${openSample + 1}"]`);
  setTimeout(() => link?.focus()); // after the browser has put back the scroll position that Back returns to
  openSample = null;
}

function closeCard(event) {
  event.preventDefault();
  if (cameFromTable) history.back();
  else location.replace("#samples");
}

function stepCard(step) {
  if (neighbour(step) !== undefined) location.replace(`#card-${neighbour(step) + 1}`);
}

byId("sample-table").addEventListener("click", event => { cameFromTable ||= Boolean(event.target.hash); });
byId("card-previous").onclick = () => stepCard(-1);
byId("card-next").onclick = () => stepCard(1);
byId("card-print").onclick = () => print();
byId("card-close").onclick = viewer.oncancel = closeCard;
byId("print-cards").onclick = () => {
  samplesToPrint = view.rows;
  if (samplesToPrint.length) print();
};
addEventListener("beforeprint", () => {
  const samples = cardsToPrint();
  byId("printed").innerHTML = samples.map(cardMarkup).join("");
  byId("printed").querySelectorAll(".card").forEach(fitToPage);
  document.body.classList.toggle("printing-cards", samples.length > 0);
});
addEventListener("afterprint", () => {
  samplesToPrint = [];
  byId("printed").replaceChildren();
  document.body.classList.remove("printing-cards");
});
addEventListener("hashchange", followAddress);
followAddress();
