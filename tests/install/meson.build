project('consumer', 'c')

executable('shared', 'consumer.c', dependencies: dependency('thrmgr', version: '>=1.0'))
executable('static', 'consumer.c', dependencies: dependency('thrmgr', static: true))
