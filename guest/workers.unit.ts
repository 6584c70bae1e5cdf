// The boot heap of a long-lived worker: what nearly every Worker needs is loaded ahead.
import { addWarmUp } from './core/core.unit.ts';
import './intl/stubs.ts';
import { installLanguage } from './language/install.ts';
import { installWebApis } from './web/install.ts';
import { installGlobals } from './workers/globals.ts';
import { installModules } from './workers/modules.ts';
import { warmUpRequest } from './workers/warm-up.ts';
import { serveAsWorker } from './workers/start.ts';

installLanguage();
installWebApis();
installModules();
installGlobals();
serveAsWorker();
for (const unit of ['url', 'encoding', 'streams']) loadUnit(unit);
addWarmUp(warmUpRequest);
