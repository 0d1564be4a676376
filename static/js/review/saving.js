// Tells the reviewer, truthfully, whether their labels have reached the server, and what to do if not.

import { csrfToken, Outbox, post } from "./outbox.js";

const status = document.getElementById("status");
const banner = document.getElementById("trouble");
const part = (name) => banner.querySelector(`[data-part=${name}]`);

/** Opens the signed-in user's outbox, and sends whatever an earlier page left in it. */
export function openOutbox(page) {
  let refusal = null;
  let refusedAgain = "";
  let troubled = false;

  function onState({ waiting, trouble, refused, submitting, stored }) {
    const state = !waiting ? "saved" : trouble || refused ? "waiting" : "saving";
    if (status.dataset.state !== state) {
      status.dataset.state = state;
      status.textContent = { saved: "Saved", saving: "Saving…", waiting: "Not sent" }[state];
    }
    if (refused?.url !== refusal?.url) refusedAgain = "";
    refusal = trouble ? null : refused;
    troubled = Boolean(trouble);
    const kept = `${waiting} ${waiting === 1 ? "change is" : "changes are"} ${stored ? "kept on this device" : "kept only while this page is open"}`;
    const meanwhile = submitting ? "The next transcript opens once the server is back." : page.labels ? "You can go on labeling." : "";
    const messages = {
      offline: `The server cannot be reached. ${kept}, to be sent later. ${meanwhile}`,
      "signed-out": `You have been signed out. ${kept}, to be sent once you sign in.`,
    };
    const message = messages[trouble] ?? (refusal ? `${refusedAgain || refusal.reason} Your later changes to it are not saved.` : "");
    if (part("message").textContent !== message) part("message").textContent = message;
    banner.hidden = !message;
    part("sign-in").hidden = trouble !== "signed-out";
    part("sign-in").search = new URLSearchParams({ next: location.pathname });
    part("reopen").hidden = !refusal?.canReopen || Boolean(refusedAgain);
    part("discard").hidden = !refusal;
  }

  const outbox = new Outbox(document.body.dataset.user, { ...page, onState });

  part("discard").addEventListener("click", () => {
    const { url } = refusal;
    refusedAgain = "";
    outbox.discard(url);
    if (url === location.pathname) location.reload();
  });
  part("reopen").addEventListener("click", async () => {
    const { url } = refusal;
    const xhr = await post(`${url}reopen/`, {});
    if (xhr?.status === 200) return location.assign(url);
    if (xhr?.status === 409) refusedAgain = xhr.responseText;
    outbox.send();
  });
  // A form that leaves the page while the server is away would strand the reviewer on the browser's error page.
  document.addEventListener("submit", (event) => {
    const token = event.target.elements.csrfmiddlewaretoken;
    if (!token || event.submitter?.formMethod === "dialog") return;
    token.value = csrfToken() || token.value;
    const excuse = event.target.querySelector("[data-if-offline]");
    if (!excuse) return;
    excuse.hidden = navigator.onLine && !troubled;
    if (!excuse.hidden) event.preventDefault();
  });
  return outbox;
}
