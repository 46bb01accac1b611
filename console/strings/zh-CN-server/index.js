// The server writes English. Each pair here is one of its sentences, with `{}` for what varies, and
// the Chinese for it. There `{0}` is the first such part as it stands, `<0>` that part as a list,
// and `[0]` that part translated in turn. A phrase matches only such a part. The first match counts.

import * as host from "./host.js";
import * as runs from "./runs.js";
import * as tables from "./tables.js";

export const sentences = [...tables.sentences, ...runs.sentences, ...host.sentences];
export const phrases = [...tables.phrases, ...runs.phrases];
