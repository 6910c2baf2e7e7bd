/** What is sent, and the marks that show afterwards which of it was read. */
export const MIB = 2 ** 20;

const LINE = 'The nightly job wrote "all checks passed" to its log, and then went on to the next folder in its list.\n';

export const prose = (length) => LINE.repeat(Math.ceil(length / LINE.length)).slice(0, length);

/** Prose that takes a little less than `bytes` as JSON, which leaves room for what goes around it. */
export const filling = (bytes) => prose(Math.floor(((bytes - 1000) * LINE.length) / (JSON.stringify(LINE).length - 2)));

export const mark = (number) => `{${number}}`;
export const marksIn = (text) => [...text.matchAll(/\{(\d+)\}/g)].map(([, number]) => Number(number));

/** A pipeline's step that prints only the marks of the messages that it was given. */
export const PRINT_MARKS = { type: "script", config: { command: `tr -cd '{0-9}' < "$ATN_INBOX_TEXT"` } };
