// A written report carries its verdicts.

showEntries(JSON.parse(byId("entries").textContent));
