// The served page asks its server for verdicts. The token lives as long as the tab.

const TOKEN_KEY = "guardrail.token";

async function ask(path, options = {}) {
  const headers = {
    "Authorization": `Bearer ${sessionStorage.getItem(TOKEN_KEY)}`,
    "Content-Type": "application/json",
  };
  const response = await fetch(path, { ...options, headers });
  if (response.ok) return response;
  if (response.status === 401) show("sign-in");
  const body = await response.json().catch(() => null);
  throw new Error(body?.error?.message ?? `The server answered ${response.status}.`);
}

function show(view) {
  for (const id of ["sign-in", "answers", "playground"]) byId(id).hidden = id !== view;
  for (const id of ["answers", "playground"]) byId(`show-${id}`).ariaPressed = id === view;
  byId("views").hidden = view === "sign-in";
  byId("labelling").hidden = view !== "answers";
  if (view === "sign-in") byId("token").focus();
}

// Answers that were loaded before stay, so that none that is labelled drops out of the export.
async function refresh() {
  try {
    const latest = await (await ask("review/verdicts")).json();
    const identity = (entry) => JSON.stringify([entry.id, entry.judged_at]);
    showEntries([...new Map([...latest, ...entries].map((e) => [identity(e), e])).values()]);
    tell("");
  } catch (error) {
    tell(error.message);
  }
}

async function signIn(token) {
  sessionStorage.setItem(TOKEN_KEY, token);
  show("answers");
  await refresh();
}

// A fragment is never sent, so a token in a link reaches no access log.
function signInFromLink() {
  const token = location.hash.match(/^#token=(.+)/)?.[1] ?? sessionStorage.getItem(TOKEN_KEY);
  history.replaceState(null, "", location.pathname);
  if (token) signIn(token);
  else show("sign-in");
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  signIn(byId("token").value.trim());
};
byId("refresh").onclick = refresh;
byId("show-answers").onclick = () => show("answers");
byId("show-playground").onclick = () => show("playground");
addEventListener("hashchange", signInFromLink);
signInFromLink();
