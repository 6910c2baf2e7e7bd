/** For the environment of an ATN that may have no provider, lest it find the Ollama of whoever runs the tests. */
export const NO_OLLAMA = { ATN_FIND_OLLAMA: "off" };
