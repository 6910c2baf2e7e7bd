export { default } from "./channels-list.ts";
