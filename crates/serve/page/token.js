// The dialog that asks for the server's token.

import { getElement, getInput } from "./dom.js";

/**
 * @param {{ wasRejected: boolean }} options
 * @returns {Promise<string | undefined>} The token, or `undefined` if the dialog is cancelled.
 */
export function promptForToken({ wasRejected }) {
  const dialog = /** @type {HTMLDialogElement} */ (getElement("unlock"));
  const input = getInput("token");
  getElement("wrong-token").hidden = !wasRejected;
  input.value = "";
  // Escape closes the dialog without changing `returnValue`.
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    const handleClose = () => resolve(dialog.returnValue ? input.value.trim() : undefined);
    dialog.addEventListener("close", handleClose, { once: true });
  });
}
