// On a reviewer's other pages, labels left over from the workspace are still sent.

import { openOutbox } from "./saving.js";

openOutbox({ showing: () => false, onSubmitted: () => location.reload() }).send();
