const byId = id => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function download(file, name) {
  const link = element("a", { href: URL.createObjectURL(file), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

const wideScreen = matchMedia("screen and (min-width: 64rem)");
const foldContents = () => { byId("contents").open = wideScreen.matches; };

function markCurrentSection() {
  const links = [...document.querySelectorAll("nav a")];
  const current = links.findLast(link => byId(link.hash.slice(1)).getBoundingClientRect().top < innerHeight / 3);
  for (const link of links) link.ariaCurrent = link === current ? "location" : null;
}

// A new width lays the whole page out anew, and browsers then lose the reader's place. So the page keeps it.
const FOLDED = "details:not([open]) > :not(summary)";
let place = null;
let isPrinting = false;
const readingLine = () => innerHeight / 4;

function notePlace() {
  if (isPrinting || (place && place.width !== innerWidth)) return;
  const parts = [...document.querySelectorAll("main :is(h1, h2, h3, p, li, summary, figure, tbody tr)")];
  const part = parts.find(one => !one.closest(FOLDED) && one.getBoundingClientRect().bottom > readingLine());
  const box = part?.getBoundingClientRect();
  const share = box && Math.max(0, (readingLine() - box.top) / box.height);
  place = { width: innerWidth, part: scrollY > 0 ? part : null, share };
}

function returnToPlace() {
  if (isPrinting || place.width === innerWidth) return;
  place.width = innerWidth;
  if (!place.part?.isConnected) return;
  const box = place.part.getBoundingClientRect();
  scrollBy(0, box.top + place.share * box.height - readingLine());
}

// Paper shows what is folded, and has the list of samples last. Afterwards the page is as it was.
function layOutForPrint() {
  if (isPrinting) return;
  isPrinting = true;
  const top = scrollY;
  const folded = [...document.querySelectorAll("main details:not([open], .screen)")];
  for (const details of folded) details.open = true;
  addEventListener("afterprint", () => {
    for (const details of folded) details.open = false;
    scrollTo(0, top);
    isPrinting = false;
  }, { once: true }); // added last, so that it follows the other scripts' listeners
}

addEventListener("beforeprint", layOutForPrint);
addEventListener("resize", returnToPlace);
addEventListener("scroll", notePlace, { passive: true });
addEventListener("scroll", markCurrentSection, { passive: true });
document.querySelector('main a[href="#skipped"]')?.addEventListener("click", () => { byId("skipped").open = true; });
document.querySelector("nav").addEventListener("click", event => event.target.hash && foldContents());
wideScreen.addEventListener("change", foldContents);
foldContents();
notePlace();
markCurrentSection();
