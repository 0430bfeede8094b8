// Where a dialer is in its work.

export const idle = 0;
export const suspended = 1;
export const waiting = 2;
/** From dialling to the relay's welcome. */
export const greeting = 3;
export const open = 4;
