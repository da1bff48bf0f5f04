// A page that cannot reach its station must not go on showing green.
async function refresh() {
  try {
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(4000) });
    if (!answer.ok) throw new Error(answer.statusText);
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    document.querySelector("main").replaceWith(page.querySelector("main"));
  } catch {
    const banner = document.getElementById("state");
    const title = Object.assign(document.createElement("strong"), { textContent: "No answer" });
    banner.className = "banner silent";
    banner.replaceChildren(title, " The station cannot be reached. What is below is old.");
  }
  setTimeout(refresh, 1000);
}
setTimeout(refresh, 1000);
