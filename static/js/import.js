// The import page. An upload that fails must not leave the last preview standing.

function say(form, text) {
  const notice = Object.assign(document.createElement("p"), { className: "notice error", role: "alert", textContent: text });
  form.querySelector(".preview").replaceChildren(notice);
}

for (const form of document.querySelectorAll(".upload")) {
  // Other files have other names to match.
  form.querySelector("[type=file]").addEventListener("change", () => form.querySelector(".preview").replaceChildren());

  for (const failure of ["htmx:sendError", "htmx:timeout", "htmx:responseError"]) {
    form.addEventListener(failure, ({ detail }) => {
      const tooLarge = detail.xhr.status === 413;
      // A browser refuses to send a file that has changed since it was chosen.
      say(form, tooLarge ? "The server does not take this much at once. Send fewer files." : "The upload did not go through. Choose the files again.");
    });
  }
}
