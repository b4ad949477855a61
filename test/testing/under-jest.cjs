require('./suite.cjs')({ test, expect, timers: jest });
