// The component's options. Each is a property and, in kebab-case, an attribute.

const DEFAULTS = {
  sessionId: "",
  messageId: "",
  toastEnabled: true,
  toastDurationMs: 2000,
  toastPositiveText: "",
  toastNegativeText: "",
  longPressDialogEnabled: true,
  duplicateClickStrategy: /** @type {"open-dialog" | "cancel"} */ ("open-dialog"),
};

export const OPTION_NAMES = Object.keys(DEFAULTS);

export const WithOptions = /** @type {new () => HTMLElement & typeof DEFAULTS} */ (
  class extends HTMLElement {}
);

for (const [name, fallback] of Object.entries(DEFAULTS)) {
  const attribute = name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  Object.defineProperty(WithOptions.prototype, name, {
    get() {
      const text = this.getAttribute(attribute);
      if (text === null) return fallback;
      if (typeof fallback === "boolean") return text !== "false";
      if (typeof fallback === "string") return text;
      return Math.min(3000, Math.max(1500, Number.isNaN(Number(text)) ? fallback : Number(text)));
    },
    set(value) {
      if (value === null || value === undefined) this.removeAttribute(attribute);
      else this.setAttribute(attribute, value);
    },
  });
}
