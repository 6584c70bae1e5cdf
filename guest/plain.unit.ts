// The boot heap of an ordinary worker.
import { serveOneRun } from './core/core.unit.ts';

serveOneRun();
