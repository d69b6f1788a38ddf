function five_kinds(action, file)
% A small problem of each kind, from MATLAB.
%
%   five_kinds write problems.h5
%   !quintet run problems.h5 -o results.h5
%   five_kinds show results.h5
switch action
    case 'write'
        write_problems(file);
    case 'show'
        show_results(file);
    otherwise
        error('usage: five_kinds write|show FILE');
end
end

function write_problems(file)
if isfile(file) % h5create only adds to a file
    delete(file);
end

% 2x + ky = 4, 4y = 8, for k = 1 to 3. The batch is the last axis, and all share b.
add_job(file, 'solve', struct('a', cat(3, [2 1; 0 4], [2 2; 0 4], [2 3; 0 4]), 'b', [4; 8]));
add_job(file, 'rref', struct('a', [1 2 3; 4 5 6], 'modulus', [3 7]));
add_job(file, 'scan', struct('x', [1 2 3; 4 5 6]));
h5writeatt(file, '/scan', 'axis', 1); % axes count from 0
add_job(file, 'polymul', struct('a', [1 2 3], 'b', [4 5 6], 'modulus', 7));
h5writeatt(file, '/polymul', 'wrap', 'cyclic');
add_job(file, 'knapsack', struct('weights', [5 4 6 3], 'values', [10 40 30 50], 'capacity', [5 7 10]));

h5writeatt(file, '/', 'order', 'F'); % every job inherits it
end

% Here each job is named after its kind. Any name will do.
function add_job(file, kind, inputs)
for name = fieldnames(inputs)'
    value = inputs.(name{1});
    dataset = ['/' kind '/' name{1}];
    h5create(file, dataset, size(value), 'Datatype', class(value));
    h5write(file, dataset, value);
end
h5writeatt(file, ['/' kind], 'kind', kind);
end

function show_results(file)
x = h5read(file, '/solve/x');
statuses = h5read(file, '/solve/status'); % an enum comes as its names
reduced = h5read(file, '/rref/rref');
y = h5read(file, '/scan/y');
taken = h5read(file, '/knapsack/taken');

show('x for k = 3', x(:, 3));
fprintf('statuses:%s\n', sprintf(' %s', statuses{:}));
show('ranks', h5read(file, '/rref/rank'));
show('first row modulo 7', reduced(1, :, 2));
show('sums of the second row', y(2, :));
show('product', h5read(file, '/polymul/c'));
show('optima', h5read(file, '/knapsack/value'));
show('taken at capacity 7', taken(:, 2));
end

function show(title, values)
fprintf('%s:%s\n', title, sprintf(' %g', values));
end
