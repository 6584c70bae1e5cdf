import js from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';

export default typescript.config(
  { ignores: ['build/', '.deps/', '**/dist/'] },
  js.configs.recommended,
  { files: ['**/*.{js,mjs}'], languageOptions: { globals: globals.node } },
  {
    files: ['**/*.ts'],
    extends: [typescript.configs.recommended],
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
    },
  },
  {
    // Programs that run inside the sandbox: the body of an async function.
    files: ['examples/**/*.js'],
    languageOptions: {
      parserOptions: { ecmaFeatures: { globalReturn: true } },
      parser: typescript.parser,
      globals: { sdk: 'readonly', hutch: 'readonly', input: 'readonly' },
    },
  },
  {
    // What the playground shows in its editors.
    files: ['playground/examples/*.js'],
    languageOptions: {
      parser: typescript.parser,
      globals: {
        sdk: 'readonly',
        input: 'readonly',
        defineFunctions: 'readonly',
        sleep: 'readonly',
      },
    },
  },
);
