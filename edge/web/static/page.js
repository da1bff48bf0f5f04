const $ = (selector, within = document) => within.querySelector(selector);
const POLL_MS = 300;
const SCAN_GAP_MS = 200; // A scanner types faster than this, and a person more slowly.

// Live parts are patched in place, and left alone while someone touches them or selects their text.
let touched = null;
addEventListener("pointerdown", (event) => (touched = event.target));
for (const end of ["pointerup", "pointercancel"]) {
  addEventListener(end, () => setTimeout(() => (touched = null), POLL_MS));
}

function inUse(element) {
  const selection = getSelection();
  return element.contains(touched) || (!selection.isCollapsed && selection.containsNode(element, true));
}

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const alike = old.nodeName === fresh.nodeName && old.childNodes.length === fresh.childNodes.length;
  if (!alike || old.nodeType !== Node.ELEMENT_NODE) return old.replaceWith(fresh);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === null) old.removeAttribute(name);
    else if (value !== old.getAttribute(name)) old.setAttribute(name, value);
  }
  const children = [...fresh.childNodes];
  [...old.childNodes].forEach((child, index) => patch(child, children[index]));
}

// A page that cannot reach its station must not go on showing green.
function showNoAnswer() {
  document.body.classList.add("old");
  if ($("#banner").matches(".stopped, .crashed")) return;
  $("#banner").className = "silent";
  $("#state").textContent = "No answer";
  $("#cause").textContent = "The station has crashed, lost power or cannot be reached.";
  $("#remedy").textContent = "What is below is old";
}

async function poll() {
  try {
    const answer = await fetch(`/live?${document.body.dataset.screen}`, { signal: AbortSignal.timeout(4000) });
    if (!answer.ok) throw new Error(answer.statusText);
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    for (const fresh of page.querySelectorAll("[data-live]")) {
      const old = document.getElementById(fresh.id);
      if (old.id === "banner" || !inUse(old)) patch(old, fresh);
    }
    document.body.classList.remove("old");
    const newer = $("#newer");
    newer?.classList.toggle("shown", +$("#banner").dataset.held > +newer.dataset.newest);
  } catch {
    showNoAnswer();
  }
  setTimeout(poll, POLL_MS);
}
poll();

let hush;
function say(text, style) {
  Object.assign($("#said"), { textContent: text, className: style });
  clearTimeout(hush);
  if (style === "pass") hush = setTimeout(() => say("", ""), 6000);
}
$("#said").onclick = () => say("", "");
if (sessionStorage.said) say(sessionStorage.said, "pass");
delete sessionStorage.said;

function agreed(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "ok")));
}

$("#pin .keys").onclick = ({ target }) => {
  const { key } = target.dataset;
  if (key !== undefined) $("#pin input").value = key && $("#pin input").value + key;
};

// The station asks for a PIN, or for consent to start the belt, where it needs one.
async function send(form, fields) {
  for (;;) {
    say(form.dataset.busy ?? "Working", "note");
    const answer = await fetch(`/do/${form.dataset.do}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(fields),
    }).then((reply) => reply.json());
    say("", "");
    if ("pin" in answer) {
      $("#pin .wrong").textContent = answer.pin;
      const given = await agreed($("#pin"));
      fields.pin = $("#pin input").value;
      $("#pin input").value = "";
      if (!given) return {};
    } else if (answer.consent) {
      $("#consent h2").textContent = answer.consent;
      if (!(await agreed($("#consent")))) return {};
      fields.start_belt = "yes";
    } else return answer;
  }
}

let busy = false;
addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method === "dialog") return;
  event.preventDefault();
  if (form.id === "find") return location.assign(`/parts/${form.part.value}`);
  if (busy) return;
  busy = true;
  const fields = form.id === "job" ? jobChanges(form) : Object.fromEntries(new FormData(form, event.submitter));
  const { done, refused } = await send(form, fields).catch(() => ({
    refused: "no answer; see whether it was done before you try again",
  }));
  busy = false;
  if (refused) say(refused, "reject");
  if (!done) return;
  const { then } = form.dataset;
  if (!then) return say(done, "pass");
  sessionStorage.said = done;
  if (then === "reload") location.reload();
  else location.assign(then);
});

function jobChanges(form) {
  const { product, customer } = $(":checked[name=choice]", form)?.dataset ?? form.dataset;
  const other = product !== form.dataset.product;
  const fields = other ? { product } : {};
  if (other || customer !== form.dataset.customer) fields.customer = customer;
  for (const input of [form.lot, form.roll]) {
    if (other || "lot" in fields || input.value !== input.defaultValue) fields[input.name] = input.value;
  }
  return fields;
}

const job = $("#job");
if (job) {
  // Another product must not inherit this one's lot, nor another lot its roll.
  const forget = (input) => input.dataset.typed || (input.value = "");
  const restore = (input) => input.dataset.typed || (input.value = input.defaultValue);
  job.addEventListener("input", ({ target }) => {
    if (target.name === "choice") {
      [job.lot, job.roll].forEach(target.dataset.product === job.dataset.product ? restore : forget);
    } else target.dataset.typed = "yes";
    if (target === job.lot) forget(job.roll);
  });
  for (const input of [job.lot, job.roll]) input.onfocus = () => input.select();

  // A scan outside any field is a product's name, or else the lot, and after that the roll.
  let scanned = "";
  let scannedAt = 0;
  addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target === job.lot) {
      event.preventDefault();
      return job.roll.focus();
    }
    if (event.target.matches("input:not([type=radio]), dialog *")) return;
    if (event.timeStamp - scannedAt > SCAN_GAP_MS) scanned = "";
    scannedAt = event.timeStamp;
    if (event.key.length === 1) {
      scanned += event.key;
      event.preventDefault();
    }
    if (event.key !== "Enter" || !scanned) return;
    event.preventDefault();
    // The chosen tile comes first, so that a scan of its product keeps its customer.
    const tiles = [...job.querySelectorAll(":checked"), ...job.querySelectorAll("[name=choice]")];
    const choice = tiles.find((each) => each.dataset.product === scanned);
    if (choice) choice.click();
    else {
      const input = job.lot.dataset.typed ? job.roll : job.lot;
      input.value = scanned;
      input.dispatchEvent(new Event("input", { bubbles: true }));
    }
    scanned = "";
  });
}

addEventListener("click", ({ target }) => {
  if (!target.dataset.print) return;
  $("iframe")?.remove();
  const frame = Object.assign(document.createElement("iframe"), { src: target.dataset.print });
  frame.onload = () => {
    const refusal = $("#message", frame.contentDocument);
    if (refusal) say(refusal.textContent, "reject");
    else frame.contentWindow.print();
  };
  document.body.append(frame);
});
