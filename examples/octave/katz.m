% Counts the walks of two and three steps from a miRNA to a disease, in the network of
% associations and Gaussian kernels. Each further step weighs `decay` times as much.
args = argv();
read_matrix = @(name) csvread(fullfile(args{1}, [name '.csv']));
decay = str2double(args{3});

associations = read_matrix('associations');
network = [read_matrix('mirna_kernel'), associations; associations', read_matrix('disease_kernel')];
mirnas = rows(associations);

two_steps = network(1:mirnas, :) * network;
walks = two_steps + decay * two_steps * network;

% csvwrite would round to five digits in MATLAB, which makes ties.
dlmwrite(args{2}, walks(:, mirnas + 1:end), 'precision', '%.17g');
