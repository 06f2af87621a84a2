"use strict";
// Every page works without this script, but for uploads and the marks on a page's picture.
const find = (selector, within = document) => within.querySelector(selector);
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

function reveal(mark) {
  if (mark?.getBoundingClientRect().top > innerHeight * 0.8) mark.scrollIntoView({ block: "center" });
}

function signInByLink() {
  const form = find("#sign-in");
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!form || !token) return;
  history.replaceState(null, "", location.pathname + location.search);
  form.token.value = token;
  form.submit();
}

// Replace the parts of the page that have changed. Gives false if the server did not answer.
async function refresh(selector) {
  const response = await fetch(location.href, { headers: { accept: "text/html" } }).catch(() => {});
  if (response?.redirected) location.reload(); // The token was revoked.
  if (!response?.ok) return false;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll(selector)) {
    const next = fresh.getElementById(part.id);
    if (!next || next.outerHTML === part.outerHTML) continue;
    const stops = (within) => [...within.querySelectorAll("a, button")];
    const focused = stops(part).indexOf(document.activeElement);
    const label = document.activeElement.textContent;
    part.replaceWith(next);
    // Another button may stand in its place now, which must not get a key that was meant for it.
    if (stops(next)[focused]?.textContent === label) stops(next)[focused].focus({ preventScroll: true });
  }
  return true;
}

async function stayLive() {
  while (find("[data-live]")) {
    await pause(Number(find("[data-live]").dataset.live));
    if (document.hidden || !getSelection().isCollapsed) continue;
    find("#offline").hidden = await refresh("[data-live]");
  }
}

function markPicture() {
  const picture = find(".sheet img");
  if (!picture) return;
  const settle = () => {
    find("#no-picture").hidden = picture.naturalWidth > 0;
    picture.parentElement.hidden = !picture.naturalWidth;
    if (!picture.naturalWidth) return;
    const marks = find(".sheet svg"); // Its boxes are in points, and a point is two pixels.
    marks.setAttribute("viewBox", `0 0 ${picture.naturalWidth / 2} ${picture.naturalHeight / 2}`);
    picture.parentElement.classList.add("loaded");
    reveal(find("rect", marks));
  };
  if (picture.complete) settle();
  else picture.onload = picture.onerror = settle;
}

function acceptUploads() {
  const zone = find("#drop");
  if (!zone) return;
  let queue = Promise.resolve();
  const take = (files) => {
    for (const file of files) {
      const row = find("#upload-row").content.firstElementChild.cloneNode(true);
      find(".name", row).textContent = file.name;
      find("#uploads").append(row);
      find("#uploads").hidden = false;
      const fail = (error) => tell(row, "bad", "failed", error.message);
      // One is sent at a time, and the next need not wait until it has been read.
      queue = queue.then(() => send(file, row)).then((job) => void follow(job, row).catch(fail), fail);
    }
  };
  const tell = (row, tone, word, note = "") => {
    Object.assign(find(".badge", row), { className: `badge ${tone}`, textContent: word });
    find(".note", row).textContent = note;
    find("progress", row).hidden = word !== "sending";
  };
  const send = (file, row) =>
    new Promise((resolve, reject) => {
      if (file.size > Number(zone.dataset.largest)) throw new Error(zone.dataset.tooLarge);
      const [request, form] = [new XMLHttpRequest(), new FormData()];
      form.append("file", file);
      request.open("POST", `${zone.dataset.root}/v1/files`);
      request.responseType = "json";
      request.upload.onprogress = (sent) => (find("progress", row).value = sent.loaded / sent.total);
      request.onerror = () => reject(new Error("It could not be sent. If it is a folder, drop its files."));
      request.onload = () =>
        request.status === 202
          ? resolve(request.response)
          : reject(new Error(request.response?.error?.message ?? `The server said ${request.status}.`));
      tell(row, "busy", "sending");
      request.send(form);
    });
  const follow = async (job, row) => {
    const root = zone.dataset.root;
    for (let wait = 0.2; ["queued", "running", "retried"].includes(job.state); wait *= 1.2) {
      tell(row, "busy", job.state === "running" ? "reading" : "queued");
      await pause(Math.min(wait, 3));
      job = await (await fetch(`${root}/v1/jobs/${job.job_id}`)).json();
      if (job.error) throw new Error(job.error.message);
    }
    const [asset] = job.assets;
    const cause = job.failures[0]?.diagnostics[0] ?? job.diagnostics[0];
    find(".name", row).href = asset ? `${root}/documents/${asset}` : `${root}/jobs/${job.job_id}`;
    if (job.state !== "completed") tell(row, "bad", job.state, `${cause?.message ?? ""} ${cause?.hint ?? ""}`);
    else if (asset) tell(row, "good", "ready");
    else tell(row, "plain", "skipped", "It is here already, or is of a type that is not read.");
    await refresh("#listing");
  };
  find("input", zone).onchange = ({ target }) => {
    take([...target.files]);
    target.value = "";
  };
  for (const kind of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(kind, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", kind === "dragover");
      if (kind === "drop") take([...event.dataTransfer.files]);
    });
  }
}

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, select, textarea");
  if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey || !find("nav a")) return;
  event.preventDefault();
  if (find("#question")) find("#question").select(), find("#question").focus();
  else find("nav a").click();
});
addEventListener("hashchange", signInByLink);
signInByLink();
markPicture();
acceptUploads();
stayLive();
reveal(find(".document .marked"));
