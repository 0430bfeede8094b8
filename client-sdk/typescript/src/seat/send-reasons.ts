// Why states are being sent.

/** The beat has come. */
export const beat = 0;
/** A call follows, which must find the newest state in place. */
export const call = 1;
/** Another actor is to carry on from them, so they must arrive and still be under way. */
export const handOver = 2;
/** This client will not write them for a while, or ever. */
export const rest = 3;
