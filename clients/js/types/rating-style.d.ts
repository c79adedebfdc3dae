export const styles: CSSStyleSheet;
