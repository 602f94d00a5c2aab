// A browser may load a link ahead of time, unseen. That must not use it up.
function logInOnceSeen() {
  if (document.hidden || document.prerendering) return;
  document.removeEventListener("visibilitychange", logInOnceSeen);
  document.forms[0].submit();
}

document.addEventListener("visibilitychange", logInOnceSeen);
logInOnceSeen();
