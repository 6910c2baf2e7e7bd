export { default } from "./memory-list.ts";
