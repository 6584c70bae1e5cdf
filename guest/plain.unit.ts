// The boot heap of an ordinary worker.
import { installCapabilities } from './capabilities/install.ts';
import { defineLazyGlobals, serveOneRun } from './core/core.unit.ts';
import './intl/stubs.ts';
import { installLanguage } from './language/install.ts';
import { installNodeModules } from './node/install.ts';
import { installWebApis } from './web/install.ts';

installLanguage();
defineLazyGlobals('common-js', ['module', '__dirname', '__filename']);
installWebApis();
installNodeModules();
installCapabilities();
serveOneRun();
