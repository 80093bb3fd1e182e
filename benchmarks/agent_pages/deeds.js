// Keeps what was done on a page, for the suite to judge.
window.record = (deed) => {
  localStorage.deeds = JSON.stringify([...JSON.parse(localStorage.deeds ?? "[]"), deed]);
};
