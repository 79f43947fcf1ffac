onmessage = async ({ data: { canvas, options } }) => (await import(`./${options.scene}.js`)).run(canvas, options);
